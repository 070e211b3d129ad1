// Name the kind of a provider's error. Its words come first, because the status alone misleads.
const SECONDS = { ms: 0.001, milli: 0.001, s: 1, m: 60, h: 3600, d: 86400 };

const lasting = (kind) => ({ kind, retryable: false });
const passing = (kind) => ({ kind, retryable: true });

function classify(status, complaint) {
  // What stands in single quotes is the request's own: a parameter, a tool, a piece of the prompt.
  const messages = complaint.messages.map((text) => text.replace(/(?<!\w)['`][^'`]{1,300}['`](?!\w)/g, ' '));
  const said = [...complaint.labels, ...messages].join(' | ').toLowerCase().replace(/[_-]/g, ' ');
  const verdict = byCause(status, said) ?? byStatus(status, said);
  const delay = complaint.delay || delayIn(complaint.messages.join(' '));
  if (verdict.kind === 'rate_limited' && delay > LONGEST_RATE_LIMIT) return lasting('quota');
  return verdict;
}

function delayIn(text) {
  const wait = text.toLowerCase().match(DELAY)?.[1] ?? '';
  let seconds = 0;
  for (const [, number, unit] of wait.matchAll(/([\d.]+) ?(ms|milli|[smhd])/g)) seconds += number * SECONDS[unit];
  return seconds;
}

function byCause(status, said) {
  const isLimit = [402, 413, 429].includes(status) || RATE.test(said) || QUOTA.test(said);
  const clearsByWaiting = isLimit && CLEARS_BY_WAITING.test(said);
  if (CONTEXT.test(said) && !clearsByWaiting) return lasting('context_length');
  if (FILTER.test(said) && ![401, 404, 429, 502, 503, 504].includes(status)) return lasting('content_filter');
  // Gemini gives a short delay with a daily cap too, and then its quota's id is the sign.
  if (isLimit && RETRY_SOON.test(said) && !/perday|\b[rt]pd\b/.test(said)) return passing('rate_limited');
  if (isLimit && DAILY.test(said)) return lasting('quota');
  if (clearsByWaiting) return { kind: 'rate_limited', retryable: !neverFits(said) };

  // A rate limit's message often ends by suggesting a payment.
  const onlySuggestsPaying = status === 429 && said.includes('rate limit') && !said.includes('insufficient');
  if (OUT_OF_MONEY.test(said) && !onlySuggestsPaying) return lasting('quota');
  if (QUOTA.test(said) && !said.includes('rate limit')) return lasting('quota');
  const isTheServersFault = status >= 500 && /unavailable|permission denied/.test(said);
  if (AUTH.test(said) && status !== 429 && !isTheServersFault) return lasting('auth');
  if (BAD_TOOL_CALL.test(said) && CUT_JSON.test(said)) return lasting('truncated');
  if (BAD_TOOL_CALL.test(said)) return passing('malformed');
  if (OVERLOADED.test(said) && !RATE.test(said)) return passing('provider_error');
  if (RATE.test(said) && status !== 401) return passing('rate_limited');
  return undefined;
}

function neverFits(said) {
  const sizes = said.match(NEVER_FITS) ?? [];
  const [limit, requested] = sizes.slice(1).map((size) => Number(size.replaceAll(',', '')));
  return requested > limit;
}

function byStatus(status, said) {
  const isRefusal = status >= 300 && status < 500;
  if ([401, 403, 407].includes(status)) return lasting('auth');
  if (status === 402) return lasting('quota');
  if (status === 429) return passing('rate_limited');
  if (status === 413) return lasting('context_length');
  if ([408, 504, 522, 524].includes(status) || (!isRefusal && TIMEOUT.test(said))) return passing('timeout');
  if ([501, 505].includes(status)) return lasting('bad_request');
  if ([409, 424, 425, 498].includes(status) || status >= 500) return passing('provider_error');
  if (isRefusal || BAD_REQUEST.test(said)) return lasting('bad_request');
  return passing('provider_error');
}
