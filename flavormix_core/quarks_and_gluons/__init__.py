"""The second method, whole: tagging quark and gluon jets without labels."""
