"""The visit log: when each space was occupied, and how. It holds no picture or sound."""
