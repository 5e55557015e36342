// Drives Python's debugger in a terminal and asks for a preview, and fails on any surprise. client.mjs has the arguments.
import assert from "node:assert/strict";
import { client, text, until } from "./client.mjs";

// Makes a call of the tool terminal, and reads on until the screen matches.
async function terminal(input, expected) {
  let screen = await text("terminal", { wait: 30, ...input });
  await until(`the screen matches ${expected}`, async () => {
    if (!expected.test(screen)) screen = await text("terminal", { action: "read", wait: 1 });
    return expected.test(screen);
  }).catch((error) => assert.fail(`${error.message}:\n${screen}`));
  return screen;
}

const program = `import getpass, os

def total(prices):
    subtotal = sum(prices)
    return subtotal * 2

key = os.environ["API_KEY"]
print("total", total([19, 23]))
print("length", len(getpass.getpass()))
`;
await text("write", { path: "shop.py", content: program });

// Stop at a breakpoint, and read a variable.
const [, id] = /Terminal (\S+) is running/.exec(await terminal({ action: "open", command: "python3 -m pdb shop.py" }, /\(Pdb\)\n/));
await terminal({ action: "send", id, text: "break 5", keys: ["Enter"] }, /Breakpoint 1 at \S+shop.py:5\n/);
await terminal({ action: "send", id, text: "continue\n" }, /-> return subtotal \* 2\n\(Pdb\)\n/);
await terminal({ action: "send", id, text: "p subtotal\n" }, /p subtotal\n42\n/);

// A vault's value is masked, and a password is not shown.
assert.doesNotMatch(await terminal({ action: "send", id, text: "p key\n" }, /'\[masked API_KEY]'\n/), /hunter2/);
await terminal({ action: "send", id, text: "continue\n" }, /total 84\nPassword:\n/);
assert.doesNotMatch(await terminal({ action: "send", id, text: "open sesame\n" }, /length 11\n[^]*\(Pdb\)\n/), /sesame/);
await terminal({ action: "send", id, text: "quit\n" }, /exited with code 0/);
await text("terminal", { action: "close", id });
assert.match(await text("terminal", { action: "list" }), /No terminal is open/);

assert.match(await text("preview", { port: 3000 }), /^http:\/\/[0-9a-f]{32}\.localhost:\d+\/\n[^]*Nothing listens on port 3000/);

await client.close();
console.log("done");
