// The inputs with which a person answers one of dsh's questions. The caller lays them out.

/**
 * @param {Question} question
 * @param {string} placeholder For the text box that takes an answer in one's own words.
 */
export function questionInputs({ id, options, multiSelect }, placeholder) {
  /** @param {object} properties */
  const input = (properties) => Object.assign(document.createElement("input"), properties);
  const type = multiSelect ? "checkbox" : "radio";
  const choices = options.map(({ label }) => input({ type, name: id, value: label }));
  const ownWords = input({ type: "text", placeholder });
  ownWords.setAttribute("aria-label", placeholder);

  /** The answer as the API takes it. */
  function read() {
    const checked = choices.filter((choice) => choice.checked).map((choice) => choice.value);
    // A radio button cannot be unchecked, so one's own words take its place.
    const replacesChoice = !multiSelect && ownWords.value.trim() !== "";
    return { id, custom: ownWords.value, selected: replacesChoice ? [] : checked };
  }
  return { choices, ownWords, read };
}
