"""Programs that run inside the sandbox. They import only the standard library, and their replies are not trusted."""
