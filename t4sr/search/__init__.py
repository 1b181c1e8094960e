"""From proposals to laws: fitting, repair, tidying and the front. Nothing here imports Paddle."""
