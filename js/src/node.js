// All that needs Node.

import { spawn } from "node:child_process";
import { access, readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";

import { FxError } from "./errors.js";

const LINGER_MS = 2000;

/** A channel to a child that exits when its stdin closes, which even a `kill -9` of this process brings about. */
export const connectChild = (python, module) => (receive, lose) => {
  // -P keeps the working directory's files from standing in for libfx. Detached, it leaves Ctrl+C to the host.
  const child = spawn(python, ["-P", "-m", module], { detached: true });
  let unfinished = "";
  let complaint = "";
  child.stdout?.setEncoding("utf8").on("data", (text) => {
    const lines = text.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) receive(line);
  });
  child.stderr?.setEncoding("utf8").on("data", (text) => (complaint = (complaint + text).slice(-2000)));
  child.stdin?.on("error", () => {}); // "close" tells of it.
  const holders = [child, child.stdin, child.stdout, child.stderr];
  for (const holder of holders) holder?.unref();
  const gone = new Promise((resolve) => {
    child.on("error", (error) => resolve(`It could not be run (${error.code}).`));
    // What it started may still hold its stderr.
    child.on("exit", () => setTimeout(() => child.stderr.destroy(), LINGER_MS).unref());
    child.on("close", (status, signal) => {
      const said = complaint.trim().split("\n").at(-1).replace(/\.$/, "");
      resolve(`It ${signal ? `was ended by ${signal}` : `exited with status ${status}`}${said && `: ${said}`}.`);
    });
  }).then((how) => {
    const message = `The Python process has gone. ${how} What was stored is kept: create another agent, and resume().`;
    lose(Object.assign(new FxError(message, "FX_BACKEND_EXITED"), { how }));
  });
  return {
    send: (line) => child.stdin?.write(`${line}\n`),
    async close() {
      for (const holder of holders) holder?.ref();
      child.stdin?.end();
      const timer = setTimeout(() => child.kill("SIGKILL"), LINGER_MS);
      await gone;
      clearTimeout(timer);
    },
  };
};

export const read = (url) => readFile(url);

export async function findPyodide(folder) {
  folder ??= new URL(".", pathToFileURL(createRequire(import.meta.url).resolve("pyodide/package.json")));
  await Promise.all(["pyodide.asm.wasm", "python_stdlib.zip"].map((name) => access(new URL(name, folder))));
  return { folder, indexURL: fileURLToPath(folder) };
}

export const locate = (place) => (String(place).startsWith("file:") ? new URL(place) : pathToFileURL(place));
