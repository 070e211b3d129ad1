// Rule E2: an error inside a 200, no choices and a cut reply are failures like any other.
function reportedError(status, error) {
  // A body with choices holds the model's answer, which must not be quoted.
  const holdsAnAnswer = typeof error === 'string' && /"choices"\s*:/.test(error);
  const complaint = readComplaint(holdsAnAnswer ? '' : error);
  if (status < 300) status = Number(complaint.labels.find((label) => /^[45]\d\d$/.test(label)) ?? status);
  const verdict = classify(status, complaint);
  let message = complaint.reason || `HTTP ${status}, with no reason given`;
  if (verdict.kind === 'truncated') message = CUT;
  if (status >= 300 && status < 400) message = `The server redirects (HTTP ${status}). Put the final address in base_url.`;
  return { ...verdict, status, message };
}

function asOpenAiCall({ id, name, arguments: given, extras }) {
  if ('custom' in extras) return { ...extras, id, type: 'custom' };
  const hasNone = ['', 'null'].includes(given.trim());
  return { ...extras, id, type: 'function', function: { name, arguments: hasNone ? '{}' : given } };
}

const status = $json.statusCode;
const received = $json.body ?? $json.data ?? '';
const body = (typeof received === 'string' ? received : JSON.stringify(received)).replace(/^\uFEFF/, '');
const reply = readReply(body);
const usage = reply.usage;

if (status >= 300 || reply.error !== undefined) {
  const error = reply.error ?? (reply.isStream ? '' : body);
  return { json: { failed: true, usage, fault: reportedError(status, error) } };
}
const found = faultOf(reply, $('Prepare').item.json.body);
if (found) return { json: { failed: true, usage, fault: { ...found, status } } };

const content = reply.text.trim() ? reply.text : null;
const tool_calls = reply.calls.map(asOpenAiCall);
// A thinking model refuses the next request unless its turn comes back with its reasoning.
const message = { role: 'assistant', content, ...reply.reasoning };
if (tool_calls.length > 0) message.tool_calls = tool_calls;
return { json: { failed: false, content, tool_calls, message, usage } };
