"""The rubric judge: a second model scores each criterion from 1 to 5."""
