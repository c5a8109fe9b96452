// Written by `total-recall connect`, which replaces any edits.
__SEND__

const about = (ctx) => ({
  session_id: ctx.sessionManager.getSessionId(),
  transcript_path: ctx.sessionManager.getSessionFile(),
  cwd: ctx.cwd,
});

export default function (pi) {
  const message = (content) => ({ customType: "total-recall", content, display: false });

  pi.on("before_agent_start", async (event, ctx) => {
    const told = await send("UserPromptSubmit", { ...about(ctx), prompt: event.prompt });
    return told ? { message: message(told) } : undefined;
  });
  pi.on("tool_result", async (event, ctx) => {
    if (event.toolName !== "bash" || !event.isError) return;
    const error = event.content.map((part) => part.text ?? "").join("\n");
    const tool = { tool_name: "Bash", tool_input: event.input, error };
    const told = await send("PostToolUseFailure", { ...about(ctx), ...tool });
    if (told) pi.sendMessage(message(told), { deliverAs: "steer" });
  });
  pi.on("session_compact", async (_event, ctx) => {
    await send("SessionStart", { ...about(ctx), source: "compact" });
  });
  pi.on("agent_end", async (_event, ctx) => {
    await send("Stop", about(ctx));
  });
}
