"""The closed loop of VCE-Skill: run, propose, fuse, validate, adapt."""
