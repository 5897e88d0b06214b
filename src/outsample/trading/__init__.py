"""From a saved study to orders at a broker, with a journal."""
