// Masks a prompt and restores a streamed reply, with no dependencies.
//
//   node host.mjs [WORKER [ARGUMENT...]]

import { Worker } from "./worker.mjs";

const PROMPT = "🎉 Send the draft to ada@example.org, and charge 4111 1111 1111 1111.";

// Stands in for a language model, whose chunks end anywhere, inside placeholders too.
async function* askModel(prompt) {
  const reply = `Done: ${prompt}`;
  for (let at = 0; at < reply.length; at += 7) yield reply.slice(at, at + 7);
}

async function* restored(worker, chunks, vault) {
  let pending = "";
  for await (const chunk of chunks) {
    const step = await worker.request("restore", { text: pending + chunk, vault, partial: true });
    pending = step.pending;
    yield step.text;
  }
  yield (await worker.request("restore", { text: pending, vault })).text;
}

const [command, ...args] = process.argv.slice(2);
const worker = new Worker(command, args);
try {
  await worker.request("info"); // Answered once the model is ready.

  // If this throws, the prompt has not been read, and must not be sent.
  const { results, vault } = await worker.request("redact", { texts: [PROMPT], offsets: "utf16" });
  for (const span of results[0].spans) console.log(`found ${span.label}: ${PROMPT.slice(span.start, span.end)}`);
  console.log(`sent: ${results[0].text}`);

  let shown = "";
  for await (const text of restored(worker, askModel(results[0].text), vault)) shown += text;
  console.log(`shown: ${shown}`);
} catch (error) {
  console.error(`failed: ${error.message}`);
  process.exitCode = 1;
} finally {
  worker.close();
}
