// Find what a provider really said in an error, however deep it is wrapped.
const DEEPEST_WRAPPING = 12;
const LONGEST_COMPLAINT = 2000;

function readComplaint(error) {
  const complaint = { messages: [], labels: [] };
  gather(error, complaint, 0);
  const telling = [...new Set(complaint.messages)].filter((text) => !SAYS_NOTHING.test(text));
  const label = complaint.labels.find((text) => !/^\d+$/.test(text));
  complaint.reason = telling.slice(0, 3).join(' ') || label || complaint.messages[0];
  return complaint;
}

function gather(value, complaint, depth) {
  if (depth > DEEPEST_WRAPPING) return;
  if (Array.isArray(value)) {
    for (const item of value.slice(0, 5)) gather(item, complaint, depth + 1);
  } else if (isObject(value)) {
    gatherObject(value, complaint, depth);
  } else if (typeof value === 'string' && value.trim()) {
    gatherText(value, complaint, depth);
  }
}

function gatherObject(error, complaint, depth) {
  for (const key of LABEL_KEYS) {
    if (['string', 'number'].includes(typeof error[key])) complaint.labels.push(String(error[key]));
  }
  if (/^[\d.]+s$/.test(error.retryDelay)) complaint.delay = parseFloat(error.retryDelay);
  if (Array.isArray(error.loc) && typeof error.msg === 'string') {
    complaint.messages.push(`${error.loc.join('.')}: ${error.msg}`);
    return;
  }
  // Other keys, such as flagged_input, repeat the prompt.
  for (const key of [...MESSAGE_KEYS, ...WRAPPER_KEYS]) gather(error[key], complaint, depth + 1);
}

function gatherText(text, complaint, depth) {
  // A gateway often quotes the provider's JSON, alone or after a few words of its own.
  const start = text.slice(0, 300).search(/\[?\s*\{/);
  const inner = start >= 0 && parseJson(text.slice(start));
  if (inner) {
    const known = complaint.messages.length;
    gather(inner, complaint, depth + 1);
    if (complaint.messages.length > known || !text.slice(0, start).trim()) return;
  }
  complaint.messages.push(withoutMarkup(text).replace(/\s+/g, ' ').trim().slice(0, LONGEST_COMPLAINT));
}

function withoutMarkup(text) {
  if (!text.trimStart().startsWith('<')) return text;
  const heading = text.match(/<(?:title|h1|message)[^<>]{0,200}>([^<]{1,500})</i);
  if (heading) return heading[1];
  return text.split('<script')[0].replace(/<[^<>]*>/g, ' ');
}
