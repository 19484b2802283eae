"""From stored ranks to scores, contrasts and verdicts."""
