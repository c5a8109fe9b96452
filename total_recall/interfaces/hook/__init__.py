"""`total-recall hook`. Like `context.hooks`, it does without any slow import."""
