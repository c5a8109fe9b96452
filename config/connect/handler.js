// Written by `total-recall connect`, which replaces any edits.
__SEND__
// OpenClaw cuts the middle out of a long file.
const UNCUT_CHARACTERS = 10_000;
// Other people read the replies in these sessions, or wrote the prompt.
const NOT_PRIVATE = /:(group|channel|hook):/;

// Only here is it certain which instruction files this agent loads, and so which rules it has.
function withoutLoaded(context, files) {
  const seen = files.filter((file) => file.name === "AGENTS.md");
  const lines = seen.flatMap((file) => (file.content ?? "").slice(0, UNCUT_CHARACTERS).split("\n"));
  const loaded = new Set(lines.filter((line) => line.startsWith("- ")));
  const rest = context.split("\n").filter((line) => !loaded.has(line));
  return rest.join("\n").replace(/^## .*\n(\n|(?=<\/))/gm, ""); // a heading with nothing left
}

export default async function handle(event) {
  // Nothing else of OpenClaw's event is sent, since it holds its API keys.
  const session = { session_id: event.context?.sessionId ?? event.sessionKey };
  try {
    if (event.type !== "agent") {
      await send("Stop", session);
    } else if (!NOT_PRIVATE.test(event.sessionKey)) {
      const files = event.context.bootstrapFiles;
      const content = withoutLoaded(await send("SessionStart", session), files);
      const file = { name: "TOTAL_RECALL.md", path: "TOTAL_RECALL.md", content, missing: false };
      if (content) files.push(file);
    }
  } catch {
    // An event of another shape must not stop the turn.
  }
}
