"""Follow each job through the reports of its runs, and make events of what goes wrong. Pure."""
