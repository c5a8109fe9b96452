import { execFile } from "node:child_process";

const COMMAND = __COMMAND__;
const TIMEOUT_MS = 10_000;

// Gives what the agent is to be told. A turn without memory is better than no turn, so it never
// fails: `total-recall doctor` finds the cause.
async function send(name, fields) {
  try {
    const output = await new Promise((resolve) => {
      const [program, ...args] = COMMAND;
      const options = { timeout: TIMEOUT_MS, killSignal: "SIGKILL" };
      const child = execFile(program, args, options, (_error, output) => resolve(output));
      child.stdin.on("error", () => {}); // it may have ended without reading
      child.stdin.end(JSON.stringify({ hook_event_name: name, ...fields }));
    });
    return JSON.parse(output).hookSpecificOutput.additionalContext;
  } catch {
    return "";
  }
}
