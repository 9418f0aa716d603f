"""The split, the held-out score, and the rules that turn scores into coefficients."""
