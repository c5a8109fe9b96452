// Written by `total-recall connect`, which replaces any edits.
import { spawnSync } from "node:child_process";
__SEND__

// OpenCode builds its system prompt anew for each request, so what a session was told is kept here.
const told = new Map();

function inFolder(cwd) {
  const ask = async (name, session_id, fields) => {
    const text = await send(name, { session_id, cwd, ...fields });
    if (text) told.get(session_id)?.push(text);
  };
  return {
    async prompt(session, prompt) {
      if (!told.has(session)) {
        told.set(session, []);
        await ask("SessionStart", session, { source: "startup" });
      }
      await ask("UserPromptSubmit", session, { prompt });
    },
    failure: (session, tool_input, error) =>
      ask("PostToolUseFailure", session, { tool_name: "Bash", tool_input, error }),
    // At once, since `opencode run` exits without waiting for a plugin.
    stop(session_id) {
      const input = JSON.stringify({ hook_event_name: "Stop", session_id, cwd });
      spawnSync(COMMAND[0], COMMAND.slice(1), { input, timeout: TIMEOUT_MS });
    },
  };
}

const memoryOf = (session) => told.get(session)?.join("\n\n");
const textOf = (parts = []) =>
  parts.map((part) => (part.type === "text" && !part.synthetic ? part.text : "")).join("\n");

export default {
  id: "total-recall",

  // Version 2
  async setup(ctx) {
    const hook = inFolder(ctx.location.directory);
    await ctx.session.hook("prompt", (event) => hook.prompt(event.sessionID, event.prompt.text));
    await ctx.session.hook("context", (event) => {
      const text = memoryOf(event.sessionID);
      if (text) event.system.push({ type: "text", text });
    });
    await ctx.tool.hook("execute.after", async ({ tool, sessionID, input, result }) => {
      if (tool === "shell" && result?.metadata?.exit) {
        await hook.failure(sessionID, input, textOf(result.content));
      }
    });
    (async () => {
      for await (const event of ctx.event.subscribe()) {
        if (event.type === "session.execution.succeeded") hook.stop(event.data.sessionID);
      }
    })().catch(() => {}); // the scheduled observer reads the rest
  },

  // Version 1
  async server({ directory }) {
    const hook = inFolder(directory);
    return {
      "chat.message": (input, output) => hook.prompt(input.sessionID, textOf(output.parts)),
      // Some local servers refuse a second system message.
      "experimental.chat.system.transform": async (input, output) => {
        const text = memoryOf(input.sessionID);
        if (text) output.system[0] += `\n\n${text}`;
      },
      "tool.execute.after": async (input, output) => {
        if (input.tool === "bash" && output.metadata?.exit) {
          await hook.failure(input.sessionID, input.args, output.output);
        }
      },
      event: async ({ event }) => {
        if (event.type === "session.idle") hook.stop(event.properties.sessionID);
      },
    };
  },
};
