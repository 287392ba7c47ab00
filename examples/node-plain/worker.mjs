// A pii-worker client with no dependencies. A frame is a 4-byte big-endian length and that much JSON.

import { spawn } from "node:child_process";

export class Worker {
  #child;
  #waiting = new Map();
  #lastId = 0;
  #chunks = [];
  #buffered = 0;
  #needed = 4;
  #failure = null;

  constructor(command = "pii-worker", args = []) {
    this.#child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"], windowsHide: true });
    this.#child.stdout.on("data", (chunk) => this.#receive(chunk));
    this.#child.stdin.on("error", () => {}); // A broken pipe is followed by "close".
    this.#child.on("error", (error) => this.#fail(error));
    this.#child.on("close", (code, signal) => this.#fail(new Error(`the worker ended (${signal ?? code})`)));
  }

  // Resolves to the result. An error has the protocol's `code` and `data`.
  request(method, params) {
    if (this.#failure) return Promise.reject(this.#failure);
    const id = ++this.#lastId;
    const body = Buffer.from(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    const length = Buffer.alloc(4);
    length.writeUInt32BE(body.length);
    this.#child.stdin.write(Buffer.concat([length, body]));
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }

  // The worker answers what it has read, and exits.
  close() {
    this.#child.stdin.end();
  }

  #receive(chunk) {
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (this.#buffered < this.#needed) return;
    let data = Buffer.concat(this.#chunks);
    while (data.length >= (this.#needed = data.length < 4 ? 4 : 4 + data.readUInt32BE())) {
      this.#settle(JSON.parse(data.toString("utf8", 4, this.#needed)));
      data = data.subarray(this.#needed);
    }
    this.#chunks = [data];
    this.#buffered = data.length;
  }

  // Replies may come in any order.
  #settle({ id, result, error }) {
    const failure = error && Object.assign(new Error(error.message), error);
    if (id === null) return this.#fail(failure); // The worker could not tell which request it refuses.
    const call = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (failure) call?.reject(failure);
    else call?.resolve(result);
  }

  #fail(error) {
    this.#failure ??= error;
    for (const call of this.#waiting.values()) call.reject(this.#failure);
    this.#waiting.clear();
  }
}
