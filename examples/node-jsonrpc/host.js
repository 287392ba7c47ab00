// Masks a prompt and restores a streamed reply, through the stock vscode-jsonrpc package.
//
//   npm install
//   node host.js [WORKER [ARGUMENT...]]

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-jsonrpc/node";

const PROMPT = "🎉 Send the draft to ada@example.org, and charge 4111 1111 1111 1111.";

// Stands in for a language model, whose chunks end anywhere, inside placeholders too.
async function* askModel(prompt) {
  const reply = `Done: ${prompt}`;
  for (let at = 0; at < reply.length; at += 7) yield reply.slice(at, at + 7);
}

async function connect(command, args) {
  const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"], windowsHide: true });
  await once(child, "spawn");
  const worker = createMessageConnection(new StreamMessageReader(child.stdout), new StreamMessageWriter(child.stdin));
  // Disposing rejects the requests that still wait. The library hands messages over on later ticks, so a
  // last reply needs a moment to arrive first.
  child.on("close", () => setTimeout(() => worker.dispose(), 100));
  worker.listen();
  await worker.sendRequest("info"); // Answered once the model is ready.
  return worker;
}

async function main([command = "pii-worker", ...args]) {
  const worker = await connect(command, args);
  try {
    // If this throws, the prompt has not been read, and must not be sent.
    const { results, vault } = await worker.sendRequest("redact", { texts: [PROMPT], offsets: "utf16" });
    for (const span of results[0].spans) console.log(`found ${span.label}: ${PROMPT.slice(span.start, span.end)}`);
    console.log(`sent: ${results[0].text}`);

    let shown = "";
    let pending = "";
    for await (const chunk of askModel(results[0].text)) {
      const step = await worker.sendRequest("restore", { text: pending + chunk, vault, partial: true });
      shown += step.text;
      pending = step.pending;
    }
    shown += (await worker.sendRequest("restore", { text: pending, vault })).text;
    console.log(`shown: ${shown}`);
  } finally {
    worker.end(); // The worker exits at the end of its input.
  }
}

main(process.argv.slice(2)).catch((error) => {
  console.error(`failed: ${error.message}`);
  process.exitCode = 1;
});
