"""A run from its first job to its reports and exit status. Nothing here knows pytest."""
