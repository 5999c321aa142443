// The series in the open file, as the command reads it, and the choices that the file offers.

import { Derived, view } from "./derived.js";
import { byId } from "./dom.js";
import { file } from "./file.js";
import { Refusal } from "./problems.js";
import { ask } from "./service.js";
import { state } from "./state.js";

// The address names columns by number, since their names are a part of the file.
// A column that is called #2 would win over the second one, which is then asked for as #02.
function numbered(number, columns) {
  if (!number) return undefined;
  return columns.some(({ name }) => name === `#${number}`) ? numbered(`0${number}`, columns) : `#${number}`;
}

const outline = new Derived(
  () => ({ file, decimal: state.decimal }),
  ({ file, decimal }, signal) => ask("read-table", { text: file.text, decimal: decimal || undefined, outline: true }, signal),
);

const reply = new Derived(
  () => ({ file, outline, decimal: state.decimal, column: state.column, id: state["id-column"], member: state.member }),
  async ({ file, outline, decimal, column, id, member }, signal) => {
    const options = { decimal: decimal || undefined, column: numbered(column, outline.columns), id: numbered(id, outline.columns) };
    const read = (member) => ask("read-table", { text: file.text, ...options, member }, signal);
    // One series that cannot be read must not take the list of the others with it.
    const found = await read(member ? Number(member) : undefined).catch(async (fault) => {
      if (fault.field !== "member") throw fault;
      const all = await read();
      return all.members ? { ...all, fault } : all;
    });
    return { ...found, options };
  },
);

export const table = new Derived(
  () => ({ file, outline, reply }),
  ({ file, outline, reply }) => {
    if (reply.fault) throw reply.fault;
    if (reply.choices) throw new Refusal("Several columns hold numbers. Choose the one to forecast.", "column", "choice");
    if (!reply.series) throw new Refusal("The table holds several series. Choose the one to forecast.", "member", "choice");
    return { ...reply, file: file.name, caveat: outline.caveat };
  },
);

/** What a value last said about the open file. The lists stay while it is read again, and so does the keyboard's focus. */
const about = (derived) => (derived.status !== "none" && derived.last?.inputs.file === file.value && derived.last?.value) || {};

const numericColumns = () => about(outline).columns?.filter(({ numeric }) => numeric) ?? [];

export const hasColumns = () => numericColumns().length > 1 || reply.error?.field === "column";
export const hasMembers = () => Boolean(about(reply).members);

function offer(id, first, choices) {
  const options = [[first, ""], ...choices.map(({ name, number }) => [name || "(no name)", String(number)])];
  if (byId(id).offered !== (byId(id).offered = JSON.stringify(options))) byId(id).replaceChildren(...options.map((each) => new Option(...each)));
}

view(() => {
  const { name, members = [], choices, options } = about(reply);
  const unchosen = choices || reply.error?.field === "column" ? "Choose one" : "Automatic";
  offer("column", name && !members.length && !options.column ? `Automatic: ${name}` : unchosen, numericColumns());
  offer("member", "Choose one", members.map((name, index) => ({ name, number: index + 1 })));
  offer("id-column", "Automatic", about(outline).columns ?? []);
});
