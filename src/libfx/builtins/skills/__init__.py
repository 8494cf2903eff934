"""Skills: folders of instructions that a model loads when a task calls for them."""
