"""The outside of a federated run: invitations, the coordinator's port, and the experiment."""
