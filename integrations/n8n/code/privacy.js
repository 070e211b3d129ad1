// A provider may quote the prompt that it refuses. Each word that the prompt has too is left out, unless errors
// are commonly written with it.
const LEFT_OUT = '…';
const A_WORD = /[\p{L}\p{N}](?:[^\s"“”«»`()[\]{}<>,;:=|，。：]*[\p{L}\p{N}])?/gu;

function withoutEscapes(text) {
  const character = (code) => String.fromCodePoint(Math.min(code, 0x10ffff));
  const bytes = (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString();
  return text
    .replace(/\\+u([0-9a-f]{4})/gi, (_, code) => character(parseInt(code, 16)))
    .replace(/\\+[nrt]/g, ' ')
    .replace(/&#(x?[0-9a-f]{1,7});/gi, (_, code) => character(Number(code.replace(/^x/i, '0x')) || 32))
    .replace(/\\+x(?=[0-9a-f]{2})/gi, '%')
    .replace(/(?:%[0-9a-f]{2})+/gi, bytes)
    .normalize('NFC');
}

// Its runs of letters and of digits, without case or accents.
const partsOf = (text) => text.toLowerCase().normalize('NFD').replace(/\p{M}/gu, '').match(/\p{L}+|\p{N}+/gu) ?? [];

function textsIn(value) {
  if (typeof value === 'string') return [value];
  const entries = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return entries.flatMap(([key, inner]) => (['role', 'type', 'image_url'].includes(key) ? [] : textsIn(inner)));
}

function withoutPrompt(message, messages, model) {
  const prompt = withoutEscapes(textsIn(messages).join('\n'));
  const parts = partsOf(prompt);
  const [inOrder, runTogether, common] = [` ${parts.join(' ')} `, parts.join(''), new Set(WORDS)];
  const particular = new Set(parts.filter((part) => !common.has(part)));
  const has = (words) => inOrder.includes(` ${words.flatMap(partsOf).join(' ')} `);

  function hasPart(part) {
    if (particular.has(part) || (part.length >= SHORTEST_PIECE && runTogether.includes(part))) return true;
    for (let start = 0; start < part.length; start += 1) {
      for (let length = SHORTEST_PIECE; length < LONGEST_PIECE; length += 1) {
        if (start + length <= part.length && particular.has(part.slice(start, start + length))) return true;
      }
    }
    return false;
  }

  function givesAway(word) {
    if (word === model) return false;
    const own = partsOf(word);
    if (own.length > 2 && /\d/.test(word) && has([word])) return true;
    const isCommon = (part) => common.has(part) || (word === word.toLowerCase() && ALSO_NAMES.includes(part));
    return own.some((part) => !isCommon(part) && !LETTER_OR_STATUS.test(part) && hasPart(part));
  }

  // In scripts with no spaces, a name may have only two characters.
  const sharesAPair = (run) => [...run].some((_, at) => at > 0 && prompt.includes(run.slice(at - 1, at + 1)));
  const text = withoutEscapes(message).split(ECHO)[0].slice(0, LONGEST).trim().replace(/\s+/g, ' ')
    .replace(new RegExp(UNSPACED_TEXT, 'g'), (run) => (!PHRASES.includes(run) && sharesAPair(run) ? LEFT_OUT : run));
  const words = text.match(A_WORD) ?? [];
  const isParticular = words.map((word) => !PHRASES.includes(word) && givesAway(word));
  const isQuoted = [...isParticular];
  for (let start = 0; start + 2 <= words.length; start += 1) {
    const [pair, run] = [words.slice(start, start + 2), words.slice(start, start + SHORTEST_QUOTATION)];
    // A common word may be half of a name.
    if ((isParticular[start] || isParticular[start + 1]) && has(pair)) isQuoted.fill(true, start, start + 2);
    if (run.length === SHORTEST_QUOTATION && has(run)) isQuoted.fill(true, start, start + run.length);
  }
  return text.replace(A_WORD, (word) => (isQuoted.shift() ? LEFT_OUT : word)).replace(/(… )+…/g, LEFT_OUT);
}
