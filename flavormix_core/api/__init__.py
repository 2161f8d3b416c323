"""The Python interface: `import flavormix_core as fm`."""
