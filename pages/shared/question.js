// One of dsh's questions. The answer is the form's only state, so what is sent is what it shows.
import { say } from "./language.js";
import { html } from "./preact.js";
import { visible } from "./visible.js";

/** @param {Answer} answer */
export const isEmpty = ({ selected, custom }) => !selected?.length && !custom?.trim();

/** @param {{question: Question, answer: Answer, isReadOnly: boolean, onChange: (answer: Answer) => void}} props */
export function QuestionForm({ question, answer, isReadOnly, onChange }) {
  const { selected = [], custom } = answer;
  /** @param {string} label A second click takes a tick back. */
  function toggle(label) {
    const others = question.multiSelect ? selected.filter((other) => other !== label) : [];
    onChange({
      ...answer,
      selected: selected.includes(label) ? others : [...others, label],
    });
  }
  const type = question.multiSelect ? "checkbox" : "radio";
  const options = question.options.map(
    ({ label, description }) =>
      html` <label>
        <input
          type=${type}
          name="choice"
          value=${label}
          checked=${selected.includes(label)}
          onClick=${() => toggle(label)}
        />
        <span
          >${visible(label)}${description && html`<small> ${visible(description)}</small>`}</span
        >
      </label>`,
  );
  const hint = selected.length
    ? say("补充说明（和所选项一起发送）", "A note, sent with your choice")
    : say("或者自己写", "Or your own answer");
  /** @param {{target: HTMLInputElement}} event */
  const write = ({ target }) => onChange({ ...answer, custom: target.value });
  // A form keeps its radio buttons apart from those of other questions.
  return html` <form onSubmit=${(/** @type {Event} */ event) => event.preventDefault()}>
    <fieldset disabled=${isReadOnly}>
      <legend>${visible(question.question)}</legend>
      ${question.detail && html`<pre>${visible(question.detail)}</pre>`} ${options}
      ${!isReadOnly && html`<input type="text" placeholder=${hint} aria-label=${hint} value=${custom} onInput=${write} />`}
      ${isReadOnly && custom && html`<p class="prose own-answer">${visible(custom)}</p>`}
    </fieldset>
  </form>`;
}
