"""What every task does alike: fitting, verdicts, the summary and the report's opening and closing sections."""
