// The HTTP node's error output and the reply guard meet here.
const LONGEST_MESSAGE = 600;
const SHORTEST_IDENTIFIER = 10;
const RUN_OF_WORDS = 3;

function unanswered(error) {
  const message = String(error?.message ?? error);
  const timedOut = /time.?out|timed out|aborted/i.test(message);
  return { kind: timedOut ? 'timeout' : 'network', message, status: null, retryable: true };
}

// A provider may quote the prompt that it refuses.
function withoutPrompt(message, prompt) {
  const words = message.split(ECHO)[0].slice(0, LONGEST_MESSAGE).trim().split(/\s+/);
  const bare = words.map((word) => word.replace(/^\W+|\W+$/g, ''));
  const isQuoted = bare.map((word) => word.length >= SHORTEST_IDENTIFIER && /[\d-]/.test(word) && prompt.includes(word));
  for (let start = 0; start + RUN_OF_WORDS <= words.length; start += 1) {
    const end = start + RUN_OF_WORDS;
    if (prompt.includes(bare.slice(start, end).join(' '))) isQuoted.fill(true, start, end);
  }
  const kept = words.map((word, at) => (isQuoted[at] ? '…' : word));
  return kept.join(' ').replace(/(… )+…/g, '…');
}

const call = $('Prepare').item.json;
const { kind, message, status, retryable } = $json.fault ?? unanswered($json.error);
const error = { kind, message: withoutPrompt(message, JSON.stringify(call.body.messages ?? '')), status, retryable };
// Rule E8: from the start of the call to the error.
const latency_ms = Date.now() - call.started;
return { json: { success: false, model: call.model, source: call.source, latency_ms, usage: $json.usage ?? null, error } };
