<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="viewproof sim" tests="{{ runs | length }}" failures="{{ failures }}">
{%- for case, seed in runs %}
    <testcase classname="viewproof.sim" name="seed {{ seed }}"{% if case %}>
      <failure type="{{ case.rule }}" message="{{ case.message }}">{% for step in case.steps %}{{ loop.index }}. {{ step }}
{% endfor %}viewproof replay "{{ case.trace }}"</failure>
    </testcase>{% else %}/>{% endif %}
{%- endfor %}
  </testsuite>
</testsuites>
