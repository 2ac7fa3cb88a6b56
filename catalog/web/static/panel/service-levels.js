// A table's service levels.

import { jsonFacts } from "../ui/widgets.js";
import { section } from "./parts.js";

export const serviceLevels = ({ slo }) => section("Service levels", jsonFacts(slo));
