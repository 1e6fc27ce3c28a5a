export const EXPECTED_FAILURES = [];
