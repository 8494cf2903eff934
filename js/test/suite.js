// Run it with `node suite.js`, where the tarball is installed. One process runs all of it, to start Pyodide once.

import { describe } from "node:test";

import { testAgent } from "./agent.js";
import { testBackends } from "./backends.js";
import { testTerminal } from "./terminal.js";

for (const backend of ["native", "wasm"]) describe(`an agent on ${backend}`, () => testAgent(backend));
describe("backends", testBackends);
describe("a terminal", testTerminal);
