// The plans of `causalctl plan`, as steps with what each adds.

/** @type {(plan: Plan) => string} */
function planSentence({ goal, reached, most, steps }) {
  const speedup = report.replay.speedup;
  if (reached && steps.some(({ pool }) => pool)) return `A gain of ${goal}% takes these changes, with each location ${speedup}% faster.`;
  if (reached) return `A gain of ${goal}% takes ${steps.length} ${steps.length === 1 ? "location" : "locations"} made ${speedup}% faster.`;
  return `A gain of ${goal}% is out of reach: with every location ${speedup}% faster it is ${signed(most.gain)} (${interval(most)}).${steps.length ? " These bring most of that." : ""}`;
}

/** @type {(plan: Plan) => HTMLElement} */
function planTable({ goal, steps }) {
  const scale = 100 / Math.max(goal, ...steps.map((step) => step.gain));
  const rows = steps.map((step, index) => ({ ...step, number: index + 1, before: steps[index - 1]?.gain ?? 0 }));
  const bar = ({ before, gain }) => {
    const track = element("div", "stair");
    track.style.cssText = `--from: ${scale * Math.min(before, gain)}%; --to: ${scale * gain}%`;
    return track;
  };
  return table([
    ["#", "number", (step) => step.number],
    ["Change", "code", (step) => (step.pool ? `${step.threads} threads of ${step.pool}` : step.label)],
    ["Adds", "number", (step) => signed(step.gain - step.before)],
    ["", "", bar],
    ["So far", "number", (step) => signed(step.gain)],
    ["95% interval", "number", interval],
  ], rows);
}

/** @type {(point: Point, whatIf: WhatIf) => void} */
function showPlan(point, whatIf) {
  const plans = report.plans.filter(isOf(point));
  const plan = plans.find(({ goal }) => goal === view.goal) ?? plans.findLast(({ reached }) => reached) ?? plans[0];
  byId("plan").hidden = !plan;
  if (!plan) return;
  fill(byId("goal"), ...plans.map(({ goal }) => new Option(`${goal}%`, String(goal), false, goal === plan.goal)));
  byId("goal").onchange = () => {
    view.goal = Number(byId("goal").value);
    showPlan(point, whatIf);
  };
  fill(byId("plan-sentence"), planSentence(plan));
  fill(byId("steps"), ...(plan.steps.length ? [planTable(plan)] : []));
  fill(byId("plan-command"), command("plan", "--goal", String(plan.goal), ...(report.progress.length > 1 ? [point.endpoint ? "--endpoint" : "--progress", point.name] : [])));
  byId("try-plan").hidden = !plan.steps.length || !replayer.subjects.size;
  byId("try-plan").onclick = () => whatIf.tryPlan(plan.steps);
}
