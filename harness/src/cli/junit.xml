<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="viewproof sim" tests="{{ runs | length + (1 if backend_failure else 0) }}" failures="{{ failures + (1 if backend_failure else 0) }}">
{%- for case, seed in runs %}
    <testcase classname="viewproof.sim" name="seed {{ seed }}"{% if case %}>
      <failure type="{{ case.rule }}" message="{{ case.message }}">{% for step in case.steps %}{{ loop.index }}. {{ step }}
{% endfor %}viewproof replay "{{ case.trace }}"</failure>
    </testcase>{% else %}/>{% endif %}
{%- endfor %}
{%- if backend_failure %}
    <testcase classname="viewproof.sim" name="the wgpu backend">
      <failure>{{ backend_failure }}</failure>
    </testcase>
{%- endif %}
  </testsuite>
</testsuites>
