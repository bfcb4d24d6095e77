"""One function for each verb, shared by the command line and Python."""
