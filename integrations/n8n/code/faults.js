// What is wrong with a reply that reports no error. The model's own text is never searched for words of failure.
const CUT = 'The reply was cut. The same request would be cut again: write the output in parts.';
const CUT_WHILE_THINKING = 'The model was still thinking when it was cut. Raise max_tokens, or lower the reasoning effort.';

const fault = (verdict, message) => ({ ...verdict, message });

// Gives undefined if the reply is sound.
function faultOf(reply, request) {
  const answer = withoutThought(reply.text);
  const cap = request.max_completion_tokens ?? request.max_tokens;
  const badFinish = reply.finishReasons.map((reason) => finishFault(reason, reply, answer, cap)).find(Boolean);
  if (badFinish) return badFinish;
  if (reply.refused) return fault(lasting('content_filter'), 'The model refused to answer.');

  const hasCalls = reply.calls.length > 0;
  if (reply.isStream && !reply.isDone && reply.finishReasons.length === 0) {
    if (reply.text || hasCalls) return fault(passing('truncated'), 'The stream stopped before its end.');
    return fault(passing('empty'), 'The stream stopped before any content.');
  }
  // Some servers repair or relabel a cut tool call, and then the count of tokens is the only sign.
  const isAtCap = cap > 0 && tokensOf(reply).used >= cap;
  if (isAtCap && (hasCalls || !(answer || reply.hasOtherOutput))) return cut(reply, answer);
  const badCall = reply.calls.map(toolCallFault).find(Boolean);
  if (badCall) return badCall;
  if (reply.isUnreadable) return fault(passing('malformed'), 'The reply is not valid JSON.');
  if (hasCalls || reply.hasOtherOutput) return undefined;
  return missingAnswer(reply, answer, offeredTools(request));
}

function withoutThought(text) {
  const answer = text.replace(THOUGHTS, '').trim();
  // A template that opens the block itself leaves only its end in the reply.
  if (END_OF_A_THOUGHT.test(answer) && !answer.includes('<think>')) return '';
  return answer;
}

function tokensOf({ usage }) {
  return { prompt: usage?.prompt_tokens ?? usage?.input_tokens, used: usage?.completion_tokens ?? usage?.output_tokens };
}

function finishFault(reason, reply, answer, cap) {
  const [kind] = FINISH_REASONS.find(([, pattern]) => new RegExp(pattern, 'i').test(reason)) ?? [];
  if (!kind) return undefined;
  if (kind === 'context_length' || (kind === 'truncated' && filledTheWindow(tokensOf(reply), cap))) {
    return fault(lasting('context_length'), 'The context window is full. Shorten the conversation.');
  }
  if (kind === 'truncated') return cut(reply, answer);
  // Gemini may quote the whole call after the reason's name.
  const named = `finish_reason=${reason.match(/^[\w-]{0,40}/)[0]}`;
  if (kind === 'content_filter') return fault(lasting(kind), `The provider's filter stopped the reply (${named}).`);
  return fault(passing(kind), `The provider could not finish the reply (${named}).`);
}

// Limits are round numbers. It was the window if the total is one, and the output itself met no limit.
function filledTheWindow({ prompt, used }, cap) {
  if (!prompt || typeof used !== 'number' || (cap && used >= cap)) return false;
  const total = prompt + used;
  if (isAMultiple(used, 512) || isAMultiple(used, 500)) {
    // A provider may lower a large cap to its own, which is never this small.
    return Boolean(cap) && used < LEAST_OUTPUT_LIMIT && isAMultiple(total, 2048);
  }
  return isAMultiple(total, 512) || isAMultiple(total, 1000) || (used <= 1 && prompt > 1000);
}

// A server may count one token more or less than it was allowed.
function isAMultiple(tokens, step) {
  return [tokens - 1, tokens, tokens + 1].some((near) => near > 0 && near % step === 0);
}

function cut(reply, answer) {
  const hasThought = reply.hasThought || reply.usage?.completion_tokens_details?.reasoning_tokens || reply.text.trim();
  if (hasThought && !answer && reply.calls.length === 0) return fault(lasting('truncated'), CUT_WHILE_THINKING);
  return fault(lasting('truncated'), CUT);
}

function toolCallFault(call) {
  if ('custom' in call.extras) return undefined;
  const text = call.arguments.trim();
  if (text && parseJson(text) === undefined) {
    if (stopsShort(text)) return fault(lasting('truncated'), CUT);
    return fault(passing('malformed'), 'The arguments of a tool call are not valid JSON.');
  }
  if (!call.name) return fault(passing('malformed'), 'A tool call has no name.');
  return undefined;
}

// Text is the beginning of valid JSON if some ending makes it valid.
function stopsShort(text) {
  const closers = [];
  for (const [token] of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"?|[[\]{}]/gs)) {
    if (token === '{') closers.unshift('}');
    if (token === '[') closers.unshift(']');
    if (token === '}' || token === ']') closers.shift();
  }
  const ofAString = ['"', 'n"', '0000"'];
  const ofAKey = ['":0', 'n":0', '0000":0', ':0', '"":0'];
  const ofAWord = ['rue', 'ue', 'e', 'alse', 'lse', 'se', 'ull', 'll', 'l'];
  const endings = ['', '0', ...ofAString, ...ofAKey, ...ofAWord];
  return endings.some((ending) => parseJson(text + ending + closers.join('')) !== undefined);
}

function offeredTools(request) {
  if (request.tool_choice === 'none') return [];
  return asList(request.tools).map((tool) => String(tool?.function?.name ?? tool?.name));
}

function missingAnswer(reply, answer, tools) {
  if (reply.finishReasons.some((reason) => ['tool_calls', 'tool_use', 'function_call'].includes(reason))) {
    return fault(passing('malformed'), 'The reply says that it calls a tool, and has no call.');
  }
  if (tools.length > 0 && isALeakedCall(answer, tools)) {
    return fault(passing('malformed'), "A tool call came as text, so no tool was run. Check the server's tool parser.");
  }
  if (answer) return undefined;
  if (reply.hasThought || reply.text.trim()) return fault(passing('empty'), 'The reply has only reasoning, and no answer.');
  if (reply.hasChoice) return fault(passing('empty'), 'The reply has no text and no tool call.');
  return fault(passing('empty'), 'The reply has no choices.');
}

// An answer that talks about such markup has it in code, introduces it, or goes on with its sentence.
function isALeakedCall(answer, tools) {
  const whole = /^[[{]/.test(answer) && parseJson(answer);
  if (whole) {
    const call = asObject([whole].flat()[0]);
    return tools.includes(call.name) && ('arguments' in call || 'parameters' in call);
  }
  const prose = answer.replace(/```.*?(?:```|$)|`[^`\n]*`/gs, ' code ');
  const markup = prose.match(TOOL_MARKUP);
  if (!markup) return false;
  const before = prose.slice(0, markup.index);
  const startsALine = before.split('\n').at(-1).trim() === '';
  const namesATool = tools.some((tool) => answer.includes(tool, answer.indexOf(markup[0])));
  if (ENDS_AS_A_CALL.test(answer)) return namesATool || (startsALine && !TALK_OF_MARKUP.test(before));
  // A model may go on as if the tool had run, or leave the call open.
  const isInASentence = /^[^\n]*[>}] +[a-z]/.test(prose.slice(markup.index));
  return namesATool && startsALine && !isInASentence && !TALK_OF_MARKUP.test(prose);
}
