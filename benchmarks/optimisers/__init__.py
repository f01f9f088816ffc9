"""Our improver beside GEPA and SkillOpt, with the same models, cases and budget."""
