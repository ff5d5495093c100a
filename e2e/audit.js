// Runs after axe-core, in each page that is audited.
{
  // Measuring contrast is most of axe-core's work. It follows from a text's look, so a look that has passed is not
  // measured again, on this page or a later one.
  const passed = new Set(JSON.parse(sessionStorage.getItem("looks") ?? "[]"));

  /** @type {Map<Element, string | null>} */
  const backdrops = new Map();

  /**
   * What an element and its ancestors paint behind its text.
   * @param {Element | null} element
   * @returns {string | null} null if it may lie over something else
   */
  const backdropOf = (element) => {
    if (!element) return "";
    if (!backdrops.has(element)) {
      const style = getComputedStyle(element), behind = backdropOf(element.parentElement);
      const adrift = behind === null || style.position === "absolute" || element instanceof SVGElement;
      const paint = [style.backgroundColor, style.backgroundImage, style.opacity, style.filter, style.mixBlendMode].join();
      backdrops.set(element, adrift ? null : paint === "rgba(0, 0, 0, 0),none,1,none,normal" ? behind : `${behind}/${paint}`);
    }
    return backdrops.get(element);
  };

  /**
   * @param {Element} element
   * @returns {string | null} null if it is always measured
   */
  const lookOf = (element) => {
    const style = getComputedStyle(element), backdrop = backdropOf(element);
    return backdrop === null ? null : [backdrop, style.color, style.fontSize, style.fontWeight, style.textShadow].join("|");
  };

  const rule = axe.utils.getRule("color-contrast"), applies = rule.matches;
  rule.matches = (element, virtual) => !passed.has(lookOf(element)) && applies(element, virtual);

  const check = axe._audit.checks["color-contrast"], measure = check.evaluate;
  check.evaluate = function (element, options, virtual) {
    const look = lookOf(element);
    if (passed.has(look)) return true;
    const verdict = measure.call(this, element, options, virtual);
    // Text that nobody sees passes whatever its colour, and so vouches for no other.
    if (verdict === true && look !== null && axe.commons.dom.isVisibleOnScreen(element)) passed.add(look);
    return verdict;
  };

  /**
   * Lists the serious and critical faults. Rules of lesser faults are not run: some are the slowest.
   * @param {boolean} coloursOnly
   * @returns {Promise<string[]>}
   */
  window.graveFaults = async (coloursOnly) => {
    const lesser = axe._audit.rules.filter(({ impact }) => ["minor", "moderate"].includes(impact));
    const rules = coloursOnly
      ? { runOnly: ["color-contrast", "link-in-text-block"] }
      : { rules: Object.fromEntries(lesser.map(({ id }) => [id, { enabled: false }])) };
    backdrops.clear();
    const { violations } = await axe.run(document, { resultTypes: ["violations"], ...rules });
    sessionStorage.setItem("looks", JSON.stringify([...passed]));
    return violations
      .filter(({ impact }) => ["serious", "critical"].includes(impact))
      .map(({ id, nodes: [first] }) => `${id}: ${first.html.slice(0, 200)}: ${first.failureSummary}`);
  };
}
