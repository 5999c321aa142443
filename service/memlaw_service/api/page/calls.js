// A plan as the calls that repeat it. The key stays out of them: they read it from the environment.

const serviceUrl = () => new URL(".", location).href.replace(/\/$/, "");

const quoted = (text) => (/^[\w./,:+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** A slow plan runs as a job, which the header waits for. The body comes as input, since a model can be too long for an argument. */
export function asCurl({ request }, needsKey) {
  const key = needsKey ? ` -H "Authorization: Bearer $MEMLAW_API_KEY"` : "";
  const headers = `-H 'Content-Type: application/json' -H 'Prefer: wait=300'${key}`;
  return `curl ${quoted(`${serviceUrl()}/v1/plan`)} \\\n  ${headers} -d @- <<'END'\n${JSON.stringify(request)}\nEND\n`;
}

/** A law that the service returned holds only numbers, lists and fixed words, so its JSON is Python too. */
export function asPython({ request: { law, ...others } }) {
  const keywords = Object.entries(others).filter(([, value]) => value !== undefined).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return [
    "from memlaw_client import Client",
    "",
    `plan = Client(${JSON.stringify(serviceUrl())}).plan(${JSON.stringify(law)}, ${keywords.join(", ")})`,
    "print(plan.state.modes, plan.context.length, plan.stability.margin_reached, plan.stability.max_margin)",
  ].join("\n");
}

function option([name, value]) {
  const dashed = name.replace("_", "-");
  if (value === undefined) return [];
  if (typeof value === "boolean") return [value ? `--${dashed}` : `--no-${dashed}`];
  return [`--${dashed}`, ...[value].flat().map((each) => quoted(String(each)))];
}

/** To run in the file's folder. It answers for every series of a long table. */
export function asCommand({ question }, { file, options }, fitting) {
  return ["memlaw plan", quoted(`./${file}`), ...Object.entries({ ...options, ...fitting, ...question }).flatMap(option)].join(" ");
}
