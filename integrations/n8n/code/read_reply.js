// Gather a body into one shape, whether it is a stream or plain JSON.
const REASONING_KEYS = ['reasoning_content', 'reasoning', 'reasoning_details', 'thinking_blocks', 'extra_content'];
const THINKING_PARTS = ['thinking', 'reasoning', 'redacted_thinking'];
const KEEP_ALIVES = ['', 'ping', 'keep-alive', 'keepalive'];

function readReply(body) {
  const reply = { text: '', calls: [], callsByIndex: {}, finishReasons: [], usage: null, reasoning: {} };
  if (/^\s*(data|event|id|retry)?:/.test(body)) {
    readStream(reply, body);
    return reply;
  }
  const whole = parseJson(body);
  reply.isUnreadable = whole === undefined && body.trim() !== '';
  for (const item of [whole].flat()) readChunk(reply, asObject(item));
  return reply;
}

function readStream(reply, body) {
  const otherLines = [];
  let eventName = '';
  let lastWasUnreadable = false;
  for (const line of body.trim().split(/\r\n|\r|\n/)) {
    const [, field, data] = line.match(/^(?:(data|event|error|id|retry|):)?\s*(.*)$/s);
    if (line === '') eventName = '';
    if (field === 'event') eventName = data.trim();
    if (field === undefined) otherLines.push(line);
    if (field !== 'data' && field !== 'error') continue;

    reply.isStream = true;
    // Only the last event may be broken, by the end of the connection.
    reply.isUnreadable ||= lastWasUnreadable;
    if (data.trim() === '[DONE]') {
      reply.isDone = true;
      return;
    }
    const chunk = parseJson(data);
    if (field === 'error' || eventName === 'error') {
      reply.error ??= chunk ?? data;
    } else {
      lastWasUnreadable = chunk === undefined && !KEEP_ALIVES.includes(data.trim());
      readChunk(reply, asObject(chunk));
    }
  }
  // Keep-alive comments may come before a plain body, and a plain error may end a stream.
  readChunk(reply, asObject(parseJson(otherLines.join('\n'))));
}

function readChunk(reply, chunk) {
  if (isObject(chunk.usage)) reply.usage = { ...reply.usage, ...chunk.usage };
  const choices = asList(chunk.choices);
  if (reportsAnError(chunk, choices.length > 0)) reply.error ??= chunk;

  // Anthropic, Ollama and Gemini have shapes of their own, which a gateway may let through.
  const nativeReason = chunk.stop_reason ?? chunk.done_reason ?? asList(chunk.candidates)[0]?.finishReason;
  if (choices.length > 0) {
    readChoice(reply, asObject(choices[0]));
  } else if (nativeReason) {
    readChoice(reply, { message: chunk.message ?? { content: chunk.content }, finish_reason: nativeReason });
  } else if (chunk.promptFeedback?.blockReason) {
    reply.finishReasons.push('content_filter');
  }
}

// Some gateways say that there is no error with null, {} or {"code": 0, "message": "success"}.
function hasError({ error }) {
  if (!isObject(error)) return hasContent(error);
  return Object.values(error).some(hasContent) && !/^(success|ok)$/i.test(error.message);
}

function reportsAnError(chunk, hasChoices) {
  if (hasError(chunk) || chunk.object === 'error' || chunk.type === 'error') return true;
  if (String(chunk.base_resp?.status_code ?? 0) !== '0' || chunk.Response?.Error) return true;
  if (hasChoices) return false;
  if (chunk.success === false) return true;
  if ('done_reason' in chunk || 'usage' in chunk || ['0', '200'].includes(String(chunk.code))) return false;
  const keys = ['errors', 'detail', 'message', 'msg', 'error_msg', 'error_message', 'error_code'];
  return keys.some((key) => hasContent(chunk[key]));
}

function readChoice(reply, choice) {
  const isDelta = hasContent(asObject(choice.delta)) || Boolean(reply.isStream && reply.text);
  const message = asObject(isDelta ? choice.delta : choice.message);
  reply.hasChoice = true;
  reply.error ??= [choice, message].find(hasError);
  reply.refused ||= Boolean(message.refusal);
  reply.hasOtherOutput ||= hasContent(message.audio) || hasContent(message.images);
  for (const reason of [choice.finish_reason, choice.native_finish_reason]) {
    if (typeof reason === 'string' && !/^(null|none|)$/i.test(reason.trim())) reply.finishReasons.push(reason.trim());
  }
  for (const part of [message.content ?? choice.text].flat()) readContent(reply, part);
  for (const key of REASONING_KEYS) readReasoning(reply, key, message[key]);
  for (const call of asList(message.tool_calls)) readToolCall(reply, asObject(call), isDelta);
  if (!hasContent(message.tool_calls) && hasContent(message.function_call)) {
    readToolCall(reply, { function: message.function_call }, isDelta);
  }
}

function readContent(reply, part) {
  const text = part?.text ?? part;
  if (part?.type === 'tool_use') {
    readToolCall(reply, { id: part.id, function: { name: part.name, arguments: part.input } }, false);
  } else if (part?.type === 'refusal') {
    reply.refused = true;
  } else if (THINKING_PARTS.includes(part?.type)) {
    reply.hasThought = true;
  } else if (typeof text === 'string') {
    reply.text += text;
  }
}

function readReasoning(reply, key, value) {
  if (value === undefined || value === null) return;
  reply.hasThought ||= hasContent(value);
  const before = reply.reasoning[key];
  if (typeof before === 'string' || Array.isArray(before)) {
    reply.reasoning[key] = before.concat(value);
  } else {
    reply.reasoning[key] = value;
  }
}

function readToolCall(reply, given, isDelta) {
  const { id, index, type, function: called, ...extras } = given;
  const name = String(called?.name ?? '');
  let call = reply.callsByIndex[index];
  if (!isDelta || !call || startsAnotherCall(call, id, name, index)) {
    call = { id: '', name: '', arguments: '', extras: {} };
    reply.callsByIndex[index] = call;
    reply.calls.push(call);
  }
  call.id ||= String(id ?? '');
  call.name ||= name;
  // Some providers want these back, such as Gemini its thought signature.
  call.extras = { ...call.extras, ...extras };
  const piece = called?.arguments ?? '';
  call.arguments += typeof piece === 'string' ? piece : JSON.stringify(piece);
}

// Gemini gives no index, or the same one for every call.
function startsAnotherCall(current, id, name, index) {
  if (!name || (Number.isInteger(index) && !id)) return false;
  if (id && current.id) return id !== current.id;
  return current.name !== '';
}
