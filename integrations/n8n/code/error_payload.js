// The HTTP node's error output and the reply guard meet here.
function unanswered(error) {
  const message = String(error?.message ?? error);
  const timedOut = /time.?out|timed out|aborted/i.test(message);
  return { kind: timedOut ? 'timeout' : 'network', message, status: null, retryable: true };
}

const call = $('Prepare').item.json;
const { kind, message, status, retryable } = $json.fault ?? unanswered($json.error);
const error = { kind, message: withoutPrompt(message, call.body.messages, call.model), status, retryable };
// Rule E8: from the start of the call to the error.
const latency_ms = Date.now() - call.started;
return { json: { success: false, model: call.model, source: call.source, latency_ms, usage: $json.usage ?? null, error } };
