// Usage: node wasm.mjs BUILD FOLDER. Runs FOLDER/__main__.py on WebAssembly MicroPython with ulab.
import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

const [build, folder] = process.argv.slice(2);
const { loadMicroPython } = await import(pathToFileURL(path.join(build, "micropython.mjs")));
const micropython = await loadMicroPython({
  url: path.join(build, "micropython-ulab.wasm"),
  stdout: (line) => process.stdout.write(line + "\n"),
});

function copyIn(source, target) {
  micropython.FS.mkdir(target);
  for (const entry of fs.readdirSync(source, { withFileTypes: true })) {
    const [from, to] = [path.join(source, entry.name), `${target}/${entry.name}`];
    if (entry.isDirectory()) copyIn(from, to);
    else micropython.FS.writeFile(to, fs.readFileSync(from));
  }
}

copyIn(folder, "/files");
micropython.FS.chdir("/files");
micropython.runPython(`
import gc as _gc, js as _js
async def collect():
    _gc.collect()  # only marks a collection as due: it runs on the return to JavaScript
    await _js.Promise.resolve()
`);
try {
  await micropython.runPythonAsync(fs.readFileSync(path.join(folder, "__main__.py"), "utf8"));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
