// The checks that a run is known to miss. docs/conformance.md gives the reason for each.

export const exceptions: Record<string, string[]> = {
  "server-2026-07-28-gateway-to-2025-11-25": [
    "input-required-result-basic-elicitation: sep-2322-elicitation-incomplete",
    "input-required-result-basic-elicitation: sep-2322-elicitation-complete",
    "input-required-result-ignore-extra-params: sep-2322-ignore-unexpected-params",
    "input-required-result-multiple-input-requests: sep-2322-multiple-inputs-incomplete",
    "input-required-result-multiple-input-requests: sep-2322-multiple-inputs-complete",
    "input-required-result-capability-check: sep-2322-respect-client-capabilities",
    "server-stateless: sep-2575-server-rejects-undeclared-capability",
    "server-stateless: sep-2575-missing-capability-http-400",
  ],
};
