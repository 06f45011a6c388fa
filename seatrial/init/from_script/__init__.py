"""`seatrial init --from`: a draft from a job script, which is read and never run."""
