// Instantiates the module with no glue, and checks what it prints: node host.mjs MODULE
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const module = new WebAssembly.Module(readFileSync(process.argv[2]));
const imports = WebAssembly.Module.imports(module).map(({ module, name }) => `${module}.${name}`);
assert.deepEqual(imports.sort(), ["host.now_ns", "host.print"]);

let nanos = 0n;
let line;
const { exports } = new WebAssembly.Instance(module, {
  host: {
    // Each reading is a microsecond later, so that the times repeat.
    now_ns: () => (nanos += 1000n),
    print: (text, length) => (line = Buffer.from(exports.memory.buffer, text, length).toString()),
  },
});

function collect(hasClock) {
  exports.collect(100, hasClock);
  console.log(line);
  const figures = Object.fromEntries(line.split(" ").map((pair) => pair.split("=")));
  assert.equal(figures.bytes_scanned, "3200");
  return figures;
}

assert.equal(collect(true).scan_ns, "1000");
// With no clock the counts stay, and no time is made up.
const untimed = collect(false);
assert.deepEqual(Object.keys(untimed).filter((key) => key.endsWith("_ns")), []);
assert.ok(untimed.clock_errors > 0);
