// Written by `total-recall connect`, which replaces any edits.
import { execFile } from "node:child_process";

const COMMAND = __COMMAND__;
const TIMEOUT_MS = 10_000;
// OpenClaw cuts the middle out of a long file.
const UNCUT_CHARACTERS = 10_000;
// Other people read the replies in these sessions, or wrote the prompt.
const NOT_PRIVATE = /:(group|channel|hook):/;

// Sends nothing else of OpenClaw's event, which holds its API keys.
function send(name, session) {
  return new Promise((resolve) => {
    const [program, ...args] = COMMAND;
    const options = { timeout: TIMEOUT_MS, killSignal: "SIGKILL" };
    const child = execFile(program, args, options, (_error, output) => resolve(output));
    child.stdin.on("error", () => {}); // it may have ended without reading
    child.stdin.end(JSON.stringify({ hook_event_name: name, session_id: session }));
  });
}

// Only here is it certain which instruction files this agent loads, and so which rules it has.
function withoutLoaded(context, files) {
  const seen = files.filter((file) => file.name === "AGENTS.md");
  const lines = seen.flatMap((file) => (file.content ?? "").slice(0, UNCUT_CHARACTERS).split("\n"));
  const loaded = new Set(lines.filter((line) => line.startsWith("- ")));
  const rest = context.split("\n").filter((line) => !loaded.has(line));
  return rest.join("\n").replace(/^## .*\n(\n|(?=<\/))/gm, ""); // a heading with nothing left
}

export default async function handle(event) {
  const session = event.context?.sessionId ?? event.sessionKey;
  try {
    if (event.type !== "agent") {
      await send("Stop", session);
    } else if (!NOT_PRIVATE.test(event.sessionKey)) {
      const reply = JSON.parse((await send("SessionStart", session)) || "{}");
      const files = event.context.bootstrapFiles;
      const content = withoutLoaded(reply.hookSpecificOutput?.additionalContext ?? "", files);
      const file = { name: "TOTAL_RECALL.md", path: "TOTAL_RECALL.md", content, missing: false };
      if (content) files.push(file);
    }
  } catch {
    // A turn without memory is better than no turn. `total-recall doctor` finds the cause.
  }
}
