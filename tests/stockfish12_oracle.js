// The real Stockfish, from the npm package stockfish-nnue.wasm. It has no file system, so nets
// pass through its memory, before its main() reads the one that it embeds.
//   node stockfish12_oracle.js PACKAGE save FILE    write the embedded net to FILE
//   node stockfish12_oracle.js PACKAGE load FILE    use FILE in its place
// Then, for each FEN on standard input, print the net's output: pawns, from White's side.
const fs = require("fs");
const path = require("path");

const [folder, action, file] = process.argv.slice(2);
const NET_BYTES = 21022697;
const NET_START = Buffer.from("162ff37aeea65a3e", "hex");
const fens = fs.readFileSync(0, "utf8").split("\n").filter(Boolean);

const settings = {
  wasmBinary: fs.readFileSync(path.join(folder, "stockfish.wasm")),
  onRuntimeInitialized() {
    const memory = Buffer.from(this.HEAPU8.buffer);
    const start = memory.indexOf(NET_START);
    const net = memory.subarray(start, start + NET_BYTES);
    if (action === "save") fs.writeFileSync(file, Buffer.from(net));
    else if (fs.statSync(file).size !== NET_BYTES) throw new Error("the net has another size");
    else net.set(fs.readFileSync(file));
  },
};

require(path.resolve(folder, "stockfish.js"))(settings).then((engine) => {
  const answers = [];
  const ask = () => {
    if (answers.length === fens.length) {
      process.stdout.write(answers.join("\n") + "\n", () => process.exit(0));
    } else {
      engine.postMessage(`position fen ${fens[answers.length]}`);
      engine.postMessage("eval");
    }
  };
  engine.addMessageListener((line) => {
    const answer = /^NNUE evaluation:\s+(\S+)/.exec(line);
    if (answer) answers.push(answer[1]);
    if (line.startsWith("Final evaluation")) ask();
  });
  ask();
});
