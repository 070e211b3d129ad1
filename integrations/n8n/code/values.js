// Nothing here trusts a provider's types.
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const asObject = (value) => (isObject(value) ? value : {});
const asList = (value) => (Array.isArray(value) ? value : []);

function hasContent(value) {
  if (typeof value === 'object' && value !== null) return Object.keys(value).length > 0;
  return Boolean(value);
}

// Gives undefined for what is not JSON.
function parseJson(text) {
  // Models put raw line breaks in strings, which JSON.parse refuses.
  const escapeBreaks = (string) => string.replace(/[\n\r\t]/g, (it) => JSON.stringify(it).slice(1, -1));
  try {
    return JSON.parse(text);
  } catch {
    try {
      return JSON.parse(text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"?/gs, escapeBreaks));
    } catch {
      return undefined;
    }
  }
}
