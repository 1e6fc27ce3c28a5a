<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="viewproof {{ command }}" tests="{{ cases | length }}" failures="{{ cases | selectattr("failure") | list | length }}">
{%- for case in cases %}
    <testcase classname="viewproof.{{ command }}" name="{{ case.name }}"{% if case.failure %}>
      <failure type="{{ case.failure.kind }}" message="{{ case.failure.message }}">{{ case.failure.details }}</failure>
    </testcase>{% else %}/>{% endif %}
{%- endfor %}
  </testsuite>
</testsuites>
