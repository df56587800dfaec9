"""From experience and evidence to revisions. The modules here are the stages that its packages share."""
